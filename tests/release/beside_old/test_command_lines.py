from tests.release.beside_old import command_lines


def test_a_script_gets_the_same_exit_codes_and_at_least_the_same_fields(
    old_version, start_relay, tmp_path
):
    relay = start_relay()
    old = old_version.run(command_lines.__name__, tmp_path / "old", relay.url, relay.token).json
    new = command_lines.play(tmp_path / "new", relay.url, relay.token)
    lost = [
        (line, code, new_code, sorted({*types} - {*new_types}))
        for (line, code, types), (_, new_code, new_types) in zip(old, new, strict=True)
        if code != new_code or not {*types} <= {*new_types}
    ]
    assert lost == []
