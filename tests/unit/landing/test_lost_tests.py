"""Which edits of a test file take a test away."""

import pytest

from dispatch.landing.judge.lost_tests import SourceChange, lost_tests

PYTHON = """\
import pytest

def test_sum():
    assert total([1, 1]) == 2

class TestEmpty:
    @pytest.mark.parametrize(
        "empty", [[], ()]
    )
    async def test_empty(self, empty):
        assert total(empty) == 0
"""
SUM = "def test_sum():\n    assert total([1, 1]) == 2\n"
NEW = "def test_new():\n    assert total([5]) == 5\n"
SKIP = "@pytest.mark.skipif(\n    True, reason='later'\n)\n"
JEST = """\
describe("total", () => {
  it("adds up", () => {
    expect(total([1, 1])).toBe(2);
  });
});
"""
GO = "func TestSum(t *testing.T) {\n\tcheck(t)\n}\n"
RUST = "mod tests {\n    #[tokio::test]\n    async fn adds() {\n        check();\n    }\n}\n"
JAVA = "public class SumTest {\n  @Test\n  public void adds() {\n    check();\n  }\n}\n"
CSHARP = "public class SumTests\n{\n  [Fact]\n  public void Adds()\n  {\n    Check();\n  }\n}\n"


@pytest.mark.parametrize(
    ("source", "old", "new", "lost"),
    [
        (PYTHON, SUM, "", ["test_sum"]),
        (PYTHON, SUM, NEW, ["test_sum"]),
        (PYTHON, "def test_sum", "# def test_sum", ["test_sum"]),
        (PYTHON, "def test_sum", "def _test_sum", ["test_sum"]),
        (PYTHON, SUM, SKIP + SUM, ["test_sum"]),
        (PYTHON, "    assert total(empty)", "    pytest.skip()\n        assert total(empty)", ["test_empty"]),
        (PYTHON, "class ", f"{SKIP}class ", ["test_empty"]),
        (PYTHON, "import pytest", "pytestmark = pytest.mark.xfail", ["test_sum", "test_empty"]),
        (PYTHON, "== 2", "== 3", []),
        (PYTHON, "test_sum", "test_total", []),
        (PYTHON, "TestEmpty", "TestNothing", []),
        (PYTHON, "\n", "\r\n", []),
        (PYTHON, SUM, SUM + SKIP + NEW, []),
        (PYTHON, "import pytest", "slow = pytest.mark.skipif(QUICK)", []),
        (SKIP + SUM, SKIP + SUM, "", []),
        (JEST, "it(", "it.skip(", ["adds up"]),
        (JEST, "it(", "xit(", ["adds up"]),
        (JEST, "describe(", "describe.skip(", ["adds up"]),
        (JEST, '"', "'", []),
        (JEST, "adds up", "sums", []),
        (GO, "\tcheck", '\tt.Skip("flaky")\n\tcheck', ["TestSum"]),
        (RUST, "    async", "    #[ignore]\n    async", ["adds"]),
        (RUST, "    #[tokio::test]\n", "", ["adds"]),
        (JAVA, "@Test", '@Disabled("later")\n  @Test', ["adds"]),
        (JAVA, "@Test\n  public", "@Test public", []),
        (CSHARP, "[Fact]", '[Fact(Skip = "later")]', ["Adds"]),
        (CSHARP, "Adds", "Sums", []),
        ("it 'adds' do\n  check\nend\n", "  check", "  skip\n  check", ["adds"]),
        ("TEST(Sum, Adds) {\n  Check();\n}\n", "Adds", "DISABLED_Adds", ["Sum, Adds"]),
    ],
)
def test_a_test_is_lost_when_it_no_longer_runs(source, old, new, lost):
    assert old in source
    assert [each.name for each in lost_tests([SourceChange("a", source, source.replace(old, new))])] == lost


def test_a_test_may_move_to_another_file_but_a_namesake_there_is_no_excuse():
    emptied = SourceChange("a", SUM, "")
    assert lost_tests([emptied, SourceChange("b", "", SUM)]) == []
    assert lost_tests([SourceChange("b", SUM, SUM + NEW), emptied]) == [("a", "test_sum")]
