from tests.phantoms import noise_volume
from trusviewer.formats.writing import write


def test_paging_follows_a_walk_until_a_case_outside_it_is_chosen(user, tmp_path):
    for name in "abcd":
        write(tmp_path / f"{name}.nrrd", noise_volume())
    user.open(tmp_path)
    a, b, c, d = user.session.cases
    user.session.walk = [d, a, c]
    seen = []
    for key in ("PgDown", "PgDown", "PgUp", "PgUp"):
        user.press(key)
        seen.append(user.case)
    assert seen == [c, c, a, d]
    user.session.select(b)
    user.press("PgDown")
    assert (user.session.walk, user.case) == (None, c)
