"""Every public name is used by a test, so that none can go unnoticed."""

import re
from pathlib import Path

import tenuto
import tenuto.torch

# Not public: what follows `private:` up to the end of its class, and these namespaces.
HIDDEN = r"^ (private|protected):.*?^};|^namespace (detail|tenuto::lazy) {.*?^}  // namespace"
DECLARATIONS = [
    r"^(?:class|struct|using|enum class) (\w+)",
    r"^ {0,2}(?![ :#]|return|using)[\w:<>,&* ]+[ &*]([a-z]\w*)\(",
    r"\bOP\((\w+)\)",
    r"TENUTO_OPTION\(\w+, (\w+)",
    r"\b(k[A-Z]\w+)",
    r"^  \w[\w:<>,* ]* (\w*[a-z])(?: = [^;()]*)?;",
]


def text_of(folder, pattern):
    text = "\n".join(path.read_text() for path in sorted(Path(folder).glob(pattern)))
    return text if pattern.endswith(".py") else re.sub(r"//(?! namespace).*", "", text)


def test_the_tests_in_this_folder_use_every_cpp_name():
    headers = text_of("include/tenuto", "*.h").replace("\\\n", " ")
    headers = re.sub(HIDDEN, "", headers, flags=re.MULTILINE | re.DOTALL)
    declared = {n for form in DECLARATIONS for n in re.findall(form, headers, flags=re.MULTILINE)}
    tests = text_of("tests/api", "*.cc")
    used = set(re.findall(r"\w+", tests))
    used |= {name + "_" for name in re.findall(r"(?:IN_PLACE|BINARY)\(\w+, (\w+)", tests)}
    assert len(declared) > 350
    assert declared - used - {"operator", "bool", "float", "int64_t", "Impl"} == set()


def test_the_python_tests_use_every_python_name():
    tests = text_of("tests/python", "**/*.py")
    used = {word for rank in "123" for word in re.findall(r"\w+", tests.replace("#d", rank + "d"))}
    declared = {*tenuto.__all__, *tenuto.torch.__all__}
    for owner in (getattr(tenuto, name) for name in tenuto.__all__):
        if isinstance(owner, type) and owner is not tenuto.Tensor:  # ops_test.py checks that one
            declared |= {name for name in vars(owner) if not name.startswith("_")}
    functions = {name for name in declared if name + "_" in vars(tenuto.Tensor)}
    assert declared - functions - used == set()
