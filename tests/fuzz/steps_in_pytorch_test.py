import pytest
from steps_in_pytorch import check


@pytest.mark.filterwarnings("ignore")
def test_each_step_of_a_random_program_gives_pytorchs_answer():
    reports, counts = check("tests/fuzz/print_steps", 0, 200)
    assert reports == []
    assert counts["right"] > 2 * counts["skipped"] > 0
