"""Each command, run on the examples as a user would, with its report."""

import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesphon as bp
from bayesphon.cli import dispatch, terminal
from bayesphon.paper import latex
from bayesphon.results.storage import possible_files
from benchmarks.lexicons import PATTERNS, local_words, spelled
from tests.helpers import experiment


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(terminal, "exit_on_interrupt", lambda _: None)

    def command(line, code=0):
        monkeypatch.setattr(sys, "argv", ["bayesphon", *shlex.split(line)])
        with pytest.raises(SystemExit) as end:
            dispatch()
        output = capsys.readouterr()
        assert end.value.code == code, output.err
        if saved := re.search(r"^Saved in (.*?)(\. Open .*)?$", output.out, re.M):
            assert output.out.startswith("Read ")
            assert {path.name for path in Path(saved[1]).iterdir()} <= possible_files(type(bp.load(saved[1])))
        return output.err if code else output.out

    return command


def example(run, name, folder="x"):
    return run(f"example {name} {shlex.quote(folder)}").splitlines()[-1].removeprefix("bayesphon ")


def check(folder, **tables):
    """The folder has a readable report and these columns, opens again, and can be set for a paper."""
    page = re.sub(r'src="[^"]*"', "", (folder / "report.html").read_text(encoding="utf-8"))
    assert "<h2" in page
    for name, columns in tables.items():
        assert set(columns.split()) <= set(pd.read_csv(folder / f"{name}.csv").columns)
    result = bp.load(folder)
    read = "\n".join([page, repr(result), bp.methods(result), latex.document(result.paper_tables())])
    assert not re.search(
        r"\b(weight|spread|factor|bias)\[|p = 0\.000\b|(?<![\d.,])1 (participant|item|word)s|\bnan\b", read
    )
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def test_fit_and_what_follows_from_it(run, tmp_path):
    assert "*Coda" in run(example(run, "wug", "my $folder"))
    (tmp_path / "my $folder").rename("x")
    summary = check(
        tmp_path / "x/result",
        weights="constraint weight sd low high r_hat ess",
        predictions="input output observed predicted",
    )
    assert {"format_version", "settings", "versions", "log_likelihood", "log_evidence", "log_evidence_se"} <= set(
        summary
    )
    run("fit x/lexicon.csv --sigma inf --allow-negative --out ml")
    assert {"aic", "aicc", "bic"} <= set(check(tmp_path / "ml", weights="constraint weight"))
    run("predict x/result x/wugs.csv --temperature 2 --out p")
    check(tmp_path / "p", predictions="predicted low high")
    run("wug ml/weights.csv x/wugs.csv --pooled --out w")
    check(tmp_path / "w", shifts="constraint shift verdict")
    run("simulate x/result x/wugs.csv --participants 3 --trials 20 --participant-sd 1 --out s")
    assert bp.GrammarModel("s/responses.csv").variation.groupings[0].column == "participant"


def test_a_trial_file(run, tmp_path):
    tableaux, trials = experiment(0)
    tableaux.to_csv("t.csv", index=False)
    trials.rename(columns={"participant": "userCode"}).to_csv("r.csv", index=False)
    line = "t.csv --responses r.csv --column participant=userCode --covariate age=Marked"
    assert "between the 12 participants and between the 12 items" in run(f"fit {line} --out f")
    check(
        tmp_path / "f",
        slopes="covariate constraint slope low high",
        spreads="by constraint spread low high",
        group_weights="participant constraint weight",
    )
    assert "r.csv, line 1: there is no column 'user'" in run(f"constraints {line.replace('userCode', 'user')}", 2)
    assert "such as participant=userCode" in run("fit t.csv --responses r.csv --column userCode", 2)


def test_choosing(run, tmp_path):
    example(run, "wug")
    assert "Needed" in run("constraints x/lexicon.csv --out c")
    check(tmp_path / "c", needed="constraint log_bayes_factor", comparison="hypothesis log_evidence aic aicc bic p")
    run("crossvalidate x/lexicon.csv --unit token --folds 3 --mu 0,1 --sigma 0.1,10 --method map --out v")
    assert check(tmp_path / "v", validation="hypothesis elpd se")["units"] == 320


def test_a_learning_experiment(run, tmp_path):
    """Its evidence is checked by the tutorial, by the replication, and from the wheel."""
    line = example(run, "wilson2006").replace("x/responses.csv", "trials.csv --test x/responses.csv")
    (tmp_path / "trials.csv").write_text("condition,input,answer\nMid,ki,ki\nMid,ke,ki\n")
    assert "line 3, column 3 ('response'): 'ki' is not a candidate" in run(line + " --column response=answer", 2)
    run("plan x/training.csv x/responses.csv --priors x/biased.csv --priors x/unbiased.csv --exposure 100 --out p")
    check(tmp_path / "p", plan="truth participants picked")


def test_judgements_of_words_with_a_native_grammar_and_a_group(run, tmp_path):
    words = {"pata": "0,0", "tapa": "0,0", "apta": "1,0", "paat": "0,1"}
    for name, counts in (("native", [9, 9, 6, 3]), ("training", [4, 0, 0, 0])):
        rows = [f"word,{word},{count},{words[word]}" for word, count in zip(words, counts, strict=True)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["input,output,frequency,*CC,*VV", *rows]))
    trials = [
        f"{word},{'yes' if trial < 30 - 8 * rank else 'no'},{word[0]}"
        for rank, word in enumerate(words)
        for trial in range(32)
    ]
    (tmp_path / "trials.csv").write_text("\n".join(["word,response,onset", *trials]))
    (tmp_path / "groups.csv").write_text("group,constraint\nhiatus,*VV\n")
    run("fit native.csv --method map --sigma 3 --no-report --out native")
    line = "compare training.csv --responses trials.csv --priors native --sigma 1 --groups groups.csv --cells onset"
    assert "learners start from the grammar fitted to native.csv" in run(f"{line} --pooled --out c")
    check(tmp_path / "c", bias="group ratio low high", cells="observed learner", conditions="condition exposure")
    assert set(pd.read_csv(tmp_path / "c/cells.csv")["label"]) == set("pta")


def test_gcm_writes_priors_that_compare_reads(run, tmp_path):
    run(example(run, "confusions"))
    check(
        tmp_path / "x/result",
        similarities="stimulus response similarity predicted low high",
        parameters="parameter value",
    )
    (tmp_path / "t.csv").write_text(
        "input,output,frequency,*s,*z,*Anterior,*Dental\ns,s,1,1,0,1,0\n,ʃ,9\n", encoding="utf-8"
    )
    (tmp_path / "even.csv").write_text("constraint,mu,sigma\n*s,0,3\n")
    assert "favour 'even'" in run("compare t.csv --priors x/result/priors.csv --priors even.csv --out c")
    check(
        tmp_path / "c",
        comparison="hypothesis log_evidence log_evidence_se log_bayes_factor probability",
        sensitivity="sigma_factor",
    )


def test_phonotactics(run, tmp_path):
    run(example(run, "phonotactics"))
    check(tmp_path / "x/result", weights="constraint weight low high observed expected")
    run("score x/result x/words.txt --out s")
    check(tmp_path / "s", scores="word penalty low high log_probability violations annotation")
    run("learn x/lexicon.txt --features x/features.txt --tiers x/tiers.txt --out l")
    check(tmp_path / "l", weights="constraint weight observed expected", history="step constraint log_likelihood")
    assert not (tmp_path / "l.checkpoint").exists()
    run(
        "weigh l/grammar.txt x/lexicon.txt --features l/features.txt --tiers l/tiers.txt --method map --test all "
        "--out w"
    )
    assert bp.load("w").grammar.names == bp.load("l").grammar.names
    run("weigh l x/lexicon.txt --method map --out w --overwrite")
    assert bp.load("w").grammar.weights == pytest.approx(bp.load("l").grammar.weights, abs=1e-3)
    run("generate l --count 7 --out g --no-report")
    assert len(pd.read_csv(tmp_path / "g/scores.csv")) == 7
    (tmp_path / "link.txt").symlink_to(tmp_path / "l/grammar.txt")
    for line in (
        "score l x/words.txt",
        "weigh l x/lexicon.txt",
        "weigh link.txt x/lexicon.txt --features x/features.txt --tiers x/tiers.txt",
        "learn x/lexicon.txt --features l/features.txt",
    ):
        assert "would replace" in run(f"{line} --out l --overwrite", 2)
    edited = tmp_path / "l/grammar.txt"
    edited.write_text("".join(edited.read_text().splitlines(keepends=True)[1:]))
    assert "has been edited" in run("score l x/words.txt --out edited", 2)
    for name, sigma in (("tight", 0.1), ("loose", 2)):
        (tmp_path / f"{name}.csv").write_text(f"constraint,mu,sigma\n*[+nasal][-voice],0,{sigma}\n")
    assert "favour 'loose'" in run(
        "compare x/result --lexicon x/lexicon.txt --priors tight.csv --priors loose.csv --no-report"
    )


def test_from_a_list_of_ipa_words(run, tmp_path):
    words = spelled(map(PATTERNS["sibilant harmony"][0], local_words(np.random.default_rng(0), 2000)))
    (tmp_path / "words.txt").write_text("\n".join(word.replace(" ", "") for word in words), encoding="utf-8")
    (tmp_path / "nonce.csv").write_text("word,label\nsanos,=ok\nsanoʃ,$bad$\nʃiltuʒ,=ok\nʃiltuz,$bad$\n", "utf-8")
    assert "[+strident] segments s z ʃ ʒ" in run("learn words.txt --holdout 0.1 --max-constraints 25 --out l")
    check(tmp_path / "l", tiers="tier segments evidence gain", evaluation="model nats", weights="oe_before sigma")
    run("score l nonce.csv --lexicon words.txt --out s")
    check(tmp_path / "s", scores="word penalty neighbours bigram label", violations="word")
    run("score l/grammar.txt nonce.csv --features l/features.txt --tiers l/tiers.txt --out again --no-report")
    assert bp.load("again").summary()["penalty"].tolist() == pytest.approx(bp.load("s").summary()["penalty"], abs=1e-4)
    assert "--legal" in run("evaluate l nonce.csv --lexicon words.txt --out e", 2)
    run("evaluate l nonce.csv --lexicon words.txt --legal =ok --out e")
    check(tmp_path / "e", evaluation="model nats auc auc_low auc_high")
    run("learn words.txt --start l --max-constraints 26 --out more --no-report")
    assert bp.load("more").grammar.names[:25] == bp.load("l").grammar.names

    run("chart words.txt --out c")
    check(tmp_path / "c", segments="segment words examples")
    run("learn c/lexicon.txt --features c/features.txt --no-learn-tiers --max-constraints 5 --out local --no-report")
    assert (tmp_path / "local/tiers.txt").read_text() == ""
    run("generate local/grammar.txt --features local/features.txt --tiers local/tiers.txt --length 3 --no-report")
    assert "need --features" in run("learn words.txt --tiers l/tiers.txt", 2)

    assert "'k r', 'p l', 't r'" in run("syllabify words.txt --out y")
    run("learn y/words.csv --features y/features.txt --max-constraints 5 --out coda --no-report")
    run("syllabify nonce.csv --onsets y/onsets.txt --features y/features.txt --out n --no-report")
    run("score coda n/words.csv --out scored --no-report")
    assert bp.load("scored").summary()["word"][2] == "ʃ i lCoda t u ʒCoda"


@pytest.mark.optimised
def test_ratings(run, tmp_path):
    line = example(run, "ratings")
    assert "Did you mean 'accidental'" in run(line.replace("accidental", "accident"), 2)
    run(line)
    check(
        tmp_path / "x/result",
        factors="group factor low high",
        comparison="hypothesis log_evidence",
        parameters="parameter",
    )
    factor = pd.read_csv(tmp_path / "x/result/factors.csv").iloc[0]
    assert factor["low"] < 0.3 < factor["high"]  # the example was simulated with 0.3


def test_english(run):
    run(example(run, "english").replace("--max-constraints 100", "--max-constraints 30 --max-size 2 --no-report"))
    run("syllabify x/nonce_words.csv --out n")
    run("score x/result n/words.csv --out s --no-report")
    penalty = bp.load("s").summary().set_index("item")["penalty"]
    assert penalty["lbick"] > penalty["blick"] + 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit none.csv", "none.csv: there is no such file"),
        ("fit x", "cannot be read"),
        ("fit x/lexicon.csv --sigma 0", "sigma is 0"),
        ("fit x/lexicon.csv --sigma inf --method nuts", "infinite sigma"),
        ("fit x/lexicon.csv --method mcmc", "Unknown method"),
        ("fit x/lexicon.csv --seed -1", "seed"),
        ("fit x/lexicon.csv --by speaker", "no label column 'speaker'"),
        ("fit x/lexicon.csv --priors x/wugs.csv", "not the header of a priors file"),
        ("fit x/lexicon.csv --out x", "not empty"),
        ("fit x/lexicon.csv --out x/wugs.csv/out", "not a writable folder"),
        ("predict x x/wugs.csv", "not a result folder"),
        ("compare x/lexicon.csv --priors x/priors.csv", "at least two"),
        ("compare x/lexicon.csv --priors x/priors.csv --priors x/priors.csv", "both be the hypothesis"),
        ("score x/priors.csv x/wugs.csv", "--features"),
        ("example wugs y", "Did you mean 'wug'"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(run, tmp_path, line, message):
    example(run, "wug")
    error = run(line, 2)
    assert message in error
    assert error.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["x"]


def test_each_file_is_described_and_a_folder_is_refused_before_the_fit(run, tmp_path, monkeypatch):
    text = "X,Subject ID,input,output,Freq.,A,notes\n1,é,x,a,.75,1\n2,é,x,b,.25,0\n3,é,x,a,.5,1,odd\n4,é,x,b,.5,0\n"
    (tmp_path / "t.csv").write_text(text, encoding="cp1252")
    assert "--observations N" in run("fit t.csv", 2)
    assert run("fit t.csv --method map --observations 8 --no-report").splitlines()[0] == (
        "Read t.csv: 2 tableaux, 4 candidates, 1 constraint, proportions, 1 participant; used 'Subject ID' as "
        "participant, 'input', 'output', 'Freq.' as frequency, 'A'; ignored 'notes', 'X' (row numbers); split 1 input "
        "into 2 trials, since candidates recur; the encoding is Windows-1252, not Unicode."
    )
    assert bp.load("fit-result").facts["n"] == 16
    monkeypatch.setattr(bp, "fit", lambda *_, **__: pytest.fail("the fit began"))
    (tmp_path / "predictions.csv").write_text("mine")
    assert "predictions.csv: is in the way" in run("fit t.csv --out . --overwrite", 2)
    assert "cannot be written" in run(f"fit t.csv --out new/{'x' * 300}", 2)


def test_an_infinite_optimum_is_no_result(run, tmp_path):
    (tmp_path / "t.csv").write_text("input,output,frequency,C\nx,a,5,0\n,b,0,1\n")
    assert re.search("infinity.*--sigma 10", run("fit t.csv --sigma inf --out out", 1))
    assert not (tmp_path / "out").exists()


def test_an_example_never_replaces_an_edited_file(run, tmp_path):
    example(run, "wug")
    example(run, "wug")
    (tmp_path / "x/priors.csv").write_text("edited")
    assert "in the way" in run("example wug x", 2)
    assert (tmp_path / "x/priors.csv").read_text() == "edited"


def test_a_terminated_run_leaves_only_its_checkpoint(run, tmp_path):
    example(run, "phonotactics")
    line = "learn x/lexicon.txt --features x/features.txt --criterion gain --complements --out l"
    with subprocess.Popen([sys.executable, "-m", "bayesphon", *line.split()], stderr=subprocess.PIPE) as process:
        while not (tmp_path / "l.checkpoint").exists() and process.poll() is None:
            time.sleep(0.005)
        process.terminate()
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert {path.name for path in tmp_path.iterdir()} == {"x", "l.checkpoint"}
    assert "--resume" in run(line, 2)
    run(line + " --resume --no-report")
    assert {path.name for path in tmp_path.iterdir()} == {"x", "l"}


def test_help_imports_no_numerical_library():
    code = "import sys, bayesphon.cli; sys.exit(any(name in sys.modules for name in ('jax', 'numpy', 'pandas')))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_from_forms_to_a_fit_in_another_family(run, tmp_path):
    assert "Harmonically bounded" in run(example(run, "forms"))
    check(tmp_path / "x/result", tableaux="input output frequency *VoicedCoda Max", candidates="alignment bounded_by")
    assert "Noisy Harmonic Grammar" in run("fit x/result/tableaux.csv --family noisy-hg --method map")
    assert check(tmp_path / "fit-result", weights="weight family")["settings"]["family"] == "noisy-hg"
    assert "Did you mean 'noisy-hg'" in run("fit x/result/tableaux.csv --family noisyhg --out y", code=2)
    assert "--family maxent --family noisy-hg" in run("compare x/result/tableaux.csv", code=2)


def test_priors_from_confusions_and_tableaux(run, tmp_path):
    example(run, "confusions")
    (tmp_path / "forms.csv").write_text("input,output\nsa,sa\nsa,ʃa\nza,za\nza,ʒa\nza,a\n", encoding="utf-8")
    (tmp_path / "defined.csv").write_text("constraint,definition\n*s,*s\n*z,*z\n*Anterior,*[+anterior]\n")
    run("tableaux forms.csv --constraints defined.csv")
    gcm = "gcm x/confusions.csv --stimuli x/stimuli.csv --method map --no-report"
    assert "no account of 'z>∅ a'" in run(f"{gcm} --tableaux tableaux-result --out ours")
    run(f"{gcm} --changes x/changes.csv --out theirs")
    ours, theirs = (pd.read_csv(tmp_path / name / "priors.csv") for name in ("ours", "theirs"))
    pd.testing.assert_frame_equal(ours, theirs[:3])


def test_stimuli(run, tmp_path):
    example(run, "phonotactics")
    chart = "--features x/features.txt --tiers x/tiers.txt"
    wanted = "--violate '*[+nasal][-voice]' --pairs 4 --template CVCCV"
    run(f"stimuli x/grammar.txt {chart} {wanted} --lexicon x/lexicon.txt")
    check(tmp_path / "stimuli-result", stimuli="pair role word penalty violations")
    run(f"score x/grammar.txt stimuli-result/stimuli.csv {chart} --no-report")
    assert pd.read_csv(tmp_path / "score-result/scores.csv")["penalty"].tolist() == [2, 0] * 4
    run(f"stimuli x/grammar.txt {chart} --violate '*[+nasal][-voice]' --template VCC --no-report --out blemished")
    assert "; " in run(f"score x/grammar.txt blemished/stimuli.csv {chart} --no-report --out again")
