"""Makes a program with a fault as small as it can be."""

import dataclasses

from fuzzing.judge import fault_of
from fuzzing.program import Kind


def _unrelated_to(program, name, *, keeps_writes):
    needed, unrelated = {name}, set()
    for i, statement in reversed(list(enumerate(program.statements))):
        if keeps_writes if statement.kind is Kind.WRITE else statement.name in needed:
            needed.update(statement.operands)
        else:
            unrelated.add(i)
    return unrelated


def shrink(program, fault):
    """Gives the smaller program and its fault."""

    def attempt(smaller):
        nonlocal program, fault
        found = smaller != program and fault_of(smaller)
        if found and found.has_raised == fault.has_raised:
            program, fault = smaller, found

    for keeps_writes in (False, True) if fault.name else ():
        attempt(program.without(_unrelated_to(program, fault.name, keeps_writes=keeps_writes)))
    for call in program.calls:
        if len(program.calls) > 1:
            attempt(dataclasses.replace(program, calls=(call,)))
    length = len(program.statements)
    while length := length // 2:
        for end in range(len(program.statements), 2, -length):
            attempt(program.without(range(end - length, end)))
    for statement in reversed(program.statements[2:-1]):
        # Inexact statements are only judged fairly on the operands that are made for them.
        if statement in program.statements and not statement.code.startswith(("real", "weights")):
            attempt(program.with_input_for(statement.name))
            if fault.name:
                attempt(program.without(_unrelated_to(program, fault.name, keeps_writes=True)))
    return program, fault
