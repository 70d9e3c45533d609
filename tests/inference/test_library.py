from trusviewer.inference.library import forget_run, known_runs, remember_run, user_folder


def test_the_list_of_runs_forgets_on_request_and_outlasts_damage(tmp_path):
    runs = a, b, c = [tmp_path / name for name in "abc"]
    for run in runs:
        run.mkdir()
        (run / "run.json").touch()
        remember_run(run)
        with user_folder("runs.jsonl").open("ab") as listing:
            listing.write(b'7\n\xff\x00"\n"/half a li')
    forget_run(b)
    assert known_runs() == [a, c]
    remember_run(b)
    remember_run(a)
    assert known_runs() == [c, b, a]
