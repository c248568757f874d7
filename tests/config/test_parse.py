import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.config.model import Config
from bot.config.parse import ConfigError, parse_config
from runners.units import format_share, parse_duration, parse_share

CLEAN = """\
trusted_refs: [release/*, 1.10]
build: pip install .
runs_on: [gpu]
benchmarks:
  Soft-max:
    run: python bench/softmax.py
    measure: number
    min_change: 5%
    higher_is_better: true
    atol: 1e-5
    env: {PYTHONPATH: src, SEED: 0123, FAST: on}
"""


def test_values_keep_their_spelling():
    config = parse_config(CLEAN)
    benchmark = config.benchmarks["Soft-max"]
    assert config.trusted_refs == ["release/*", "1.10"]
    assert benchmark.env == {"PYTHONPATH": "src", "SEED": "0123", "FAST": "on"}
    assert (benchmark.min_change, benchmark.higher_is_better, benchmark.atol) == (0.05, True, 1e-5)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "---\n# ours\n\n" + CLEAN + "notes:\n",
        CLEAN.replace("min_change", "Min-Change").replace("runs_on: [gpu]", "runs-on: gpu").replace("number", "Number"),
    ],
    ids=["windows", "utf-16", "comments", "other spellings"],
)
def test_a_file_as_people_save_it(saved):
    assert parse_config(saved) == parse_config(CLEAN)


def test_no_file_gives_the_defaults():
    assert parse_config(b"") == parse_config("# nothing yet\n") == Config()


def test_a_file_overrides_its_preset_key_by_key():
    preset, own = parse_config("extends: pytorch"), parse_config("extends: PyTorch\ntrusted-refs: [stable]")
    assert "release/*" in preset.trusted_refs and preset.notes != Config().notes
    assert own == preset.model_copy(update={"trusted_refs": ["stable"]})


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{b}: &{b} [{', '.join(['*' + a] * 9)}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("benchmark: {}", "unknown key benchmark; did you mean benchmarks?"),
        ("benchmarks:\n  a: {run: x, mesure: time}", "benchmarks.a: unknown key mesure"),
        ("benchmarks:\n  a: {measure: time}", "benchmarks.a: needs `run`"),
        ("benchmarks:\n  a: python bench.py", "benchmarks.a: must be a map"),
        ("benchmarks:\n  a: {run: x, min_change: 3}", "must be a percentage"),
        ("build: a\nbuild: b", "line 2: build is given twice"),
        ("runs_on: a\nruns-on: b", "runs_on is given twice"),
        ("benchmarks:\n\ta: {}", "line 2: not valid YAML"),
        ("- a", "must be a map"),
        ("extends: jax", "pytorch"),
        ("build: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("build: é".encode("cp1252"), "UTF-8"),
        ("#" * 300_000, "256 KiB"),
        ("[" * 5000, "nested too deeply"),
        (BOMB, "aliases"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(ConfigError) as error:
        parse_config(text)
    assert cause in str(error.value)


@given(st.integers(0, 99), st.integers(0, 59), st.integers(1, 59))
def test_durations_add_up(hours, minutes, seconds):
    assert parse_duration(f"{hours}h {minutes}M{seconds}s") == hours * 3600 + minutes * 60 + seconds


@given(st.floats(0, 100))
def test_a_share_survives_being_stored(share):
    assert parse_share(format_share(share)) == pytest.approx(share)


def test_a_no_break_space_is_named():
    with pytest.raises(ConfigError, match="line 2 has a no-break space"):
        parse_config("runs_on: gpu\nbuild: pip\xa0install .".encode())


@pytest.mark.parametrize(("line", "revert"), [("no-revert: true", False), ("No_Revert: false", True)])
def test_revert_may_be_spelled_as_its_flag_is(line, revert):
    assert parse_config(f"benchmarks: {{a: {{run: x, {line}}}}}").benchmarks["a"].revert is revert
