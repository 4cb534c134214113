import pytest

import maskwright as mw
from support import END, TOKENS


@pytest.fixture(scope="session")
def vocabulary():
    return mw.Vocabulary(TOKENS, special_tokens={"<end>": END}, stop_tokens=[END], size=300)


@pytest.fixture
def compiler(vocabulary):
    return mw.Compiler(vocabulary, threads=2)
