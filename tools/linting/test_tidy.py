from linting import tidy


def key_of(checkout, header, options=(), settings="checks"):
    checkout.mkdir()
    (checkout / "a.h").write_text(header)
    (checkout / "unity.cpp").write_text(f'#include "{checkout}/a.h"\n')
    compiler = ("c++", f"-I{checkout}", *options)
    unit = tidy.Unit("a", "a", str(checkout / "unity.cpp"), str(checkout), compiler)
    return tidy.cache_key(unit, checkout, settings)


def test_a_cached_pass_holds_only_for_the_same_text_options_and_checks(tmp_path):
    key = key_of(tmp_path / "first", "int a;")

    assert key is not None
    assert key_of(tmp_path / "clone", "int a;") == key
    assert key_of(tmp_path / "comment", "int a;  // NOLINT") != key
    assert key_of(tmp_path / "option", "int a;", options=["-DB"]) != key
    assert key_of(tmp_path / "checks", "int a;", settings="other checks") != key
    assert key_of(tmp_path / "broken", '#include "missing.h"') is None
