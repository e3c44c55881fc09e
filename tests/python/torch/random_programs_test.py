import pytest
from random_programs import find_fault


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(30))
def test_a_random_program_matches_eager(seed):
    assert find_fault(seed) is None
