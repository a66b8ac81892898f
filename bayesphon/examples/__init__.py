"""Small input files to learn the formats from."""

import os
from importlib import resources
from pathlib import Path

from bayesphon.errors import check_choice

# A word that starts with / is a path inside the example's folder.
COMMANDS = {
    "wug": "fit /lexicon.csv --priors /priors.csv",
    "trials": (
        "fit /tableaux.csv --responses /trials.csv --column participant=userCode "
        "--column input=stimulus --column response=answer"
    ),
    "forms": "tableaux /forms.csv --constraints /definitions.csv --changes /changes.txt",
    "wilson2006": (
        "compare /training.csv --responses /responses.csv --priors /biased.csv "
        "--priors /unbiased.csv"
    ),
    "confusions": "gcm /confusions.csv --stimuli /stimuli.csv --changes /changes.csv",
    "phonotactics": "weigh /grammar.txt /lexicon.txt --features /features.txt --tiers /tiers.txt",
    "ratings": (
        "ratings /ratings.csv --grammar /grammar.txt --features /features.txt --tiers /tiers.txt "
        "--groups /groups.csv --hobble accidental"
    ),
    "english": "learn /lexicon.txt --features /features.txt --max-constraints 100",
}


def write_example(name: str, folder: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
    """Write an example's files. Gives their names, and the arguments of the command to run."""
    from bayesphon.results.folder import check_writable, write_folder

    check_choice("example", name, COMMANDS)
    folder = Path(folder)
    check_writable(folder)
    files = {file: text.encode() for file, text in _files(name).items()}

    def unchanged() -> list[str]:
        return [
            file
            for file in files
            if (folder / file).is_file() and (folder / file).read_bytes() == files[file]
        ]

    write_folder(folder, files, unchanged)
    place = folder.absolute() if str(folder).startswith("-") else folder
    words = [*COMMANDS[name].split(), "--out", "/result"]
    arguments = [str(place / word[1:]) if word.startswith("/") else word for word in words]
    return list(files), arguments


def _files(name: str) -> dict[str, str]:
    entries = sorted((resources.files(__name__) / name).iterdir(), key=lambda entry: entry.name)
    files = {entry.name: entry.read_text(encoding="utf-8") for entry in entries}
    if name == "ratings":  # these are ratings of the phonotactics example's language
        return _files("phonotactics") | files
    if name == "wilson2006":  # the tableaux are what `tableaux` makes of the forms
        from bayesphon.files import to_csv
        from bayesphon.tableaux.analyses.tableaux import make_tableaux

        lines = {file: text.splitlines() for file, text in files.items()}
        for made, forms in (
            ("training.csv", "training_forms.csv"),
            ("responses.csv", "response_forms.csv"),
        ):
            result = make_tableaux(
                lines[forms], lines["definitions.csv"], changes=lines["changes.txt"]
            )
            files[made] = to_csv(result.tables["tableaux"])
    if name == "english":
        from bayesphon.english import ONSETS, arpabet, lexicon

        words = lexicon().query("kind == 'simple' and common")["word"].drop_duplicates()
        lists = {"lexicon.txt": words, "onsets.txt": sorted(ONSETS)}
        files |= {file: "".join(line + "\n" for line in lines) for file, lines in lists.items()}
        files["features.txt"] = arpabet.chart_text()
    return files
