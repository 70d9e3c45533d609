def test_a_blinded_reader_is_kept_out_of_analyse(user):
    spaces = user.window.workspaces
    review, tab = spaces.currentWidget(), spaces.tabs.tabRect(1).center()
    user.click(spaces.tabs, tab)
    assert spaces.name == "Analyse"
    user.session.change_settings(blinded=True)
    assert (spaces.name, spaces.currentWidget()) == ("Review", review)
    user.click(spaces.tabs, tab)
    assert (spaces.name, spaces.currentWidget()) == ("Review", review)
    assert "turn blinded reading off" in user.window.banner.lines[-1]
