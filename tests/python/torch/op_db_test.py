"""A sample of PyTorch's op database. op_db.py runs all of it."""

import op_db
import pytest

SAMPLE = op_db.op_db[::12]


@pytest.mark.filterwarnings("ignore")
def test_no_entry_is_wrong_and_most_need_no_fallback():
    verdicts = {entry.full_name: op_db.judge(entry, samples=3) for entry in SAMPLE}
    assert {name: v for name, v in verdicts.items() if v[0] == op_db.WRONG} == {}
    assert sum(verdict == op_db.NATIVE for verdict, _ in verdicts.values()) > 0.6 * len(SAMPLE)
