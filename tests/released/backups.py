"""Store a backup of today's schema, with what it answers: `python -m tests.released.backups`.

Do this for each release that adds a migration. Every company and person here is made up.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from onlydata.store.migrate import MIGRATIONS

HERE = Path(__file__).parent
ROBOTS = {
    "slug": "robots",
    "title": "Robots",
    "visibility": "public",
    "kinds": ["company", "person"],
    "taxonomy": {"sectors": ["Arms", "Drones"], "synonyms": {"UAV": "Drones"}},
    "fields": {"founded": {"type": "integer", "kind": "company"}},
    "brands": [{"name": "Big Brand", "domain": "big.example"}],
    "sources": [{"search": "new robot makers"}],
    "schedule": {"cron": "0 6 * * *", "timezone": "America/Boise"},
}
FILES = {
    "robots.csv": """name,website,sector,founded,description,note
Acme,acme.example,Arms,1999,"Builds ""robot"" arms, für Zoë",kept as it is
Acme SDK,acme.example/sdk,Arms,,,
Bolt,bolt.example,UAV,2011,Flies parcels,
Bolt Aviation,bolt-aviation.example,Drones,,,
Cog,cog.example,Gears,,,
Depot Team (Big Brand),big.example/depot,Arms,,,
Gone,gone.example,Arms,,,
""",
    "clinics.csv": """id,name,address,city,state,zip,phone
007,Juniper Dental,12 Elm St,Boise,ID,83702,208-555-0142
008,Juniper Dental LLC,12 Elm Street,Boise,ID,83702,
009,Juniper Dental Pharmacy,12 Elm St,Boise,ID,83702,208-555-0142
""",
    "people.csv": """name,title,company_domain
Pat Madeup,Founder,acme.example
Lee Erasmus,Engineer,bolt.example
""",
    "mistake.csv": "name,website\nMistake,mistake.example\n",
}
IMPORTS = [
    ["run", "robots", "--from", "robots.csv"],
    ["import", "clinics.csv"],
    ["import", "people.csv", "--dataset", "robots", "--kind", "person"],
]
QUESTIONS = [
    ["search", "--limit", "50"],
    ["search", "--kind", "person"],
    ["search", "--dataset", "robots", "--group-by", "sector"],
    ["review", "list"],
    ["token", "list"],
    *(["runs", f"run_{number}"] for number in range(1, 8)),
    *(
        ["show", ref, "--include", "sources", "--include", "history"]
        for ref in ("acme", "acme-sdk", "bolt-aviation.example", "juniper-dental", "pat-madeup")
    ),
]


def write_files(folder):
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")


def fill(ask):
    ask("call", "save_dataset", json.dumps({"definition": ROBOTS}))
    for words in IMPORTS:
        ask(*words)
    ask("edit", "acme", "city=Boise")
    ask("remove", "gone.example")
    ask("erase", "lee-erasmus", "--yes")
    ask("undo", ask("import", "mistake.csv")["run"])
    ask("work", "--worker", "worker")
    return {
        "merge_run": ask("merge", "bolt", "bolt-aviation")["run"],
        "token": ask("token", "create", "colleague", "--role", "reader")["token"],
    }


def store_backup(folder, target):
    def ask(*words):
        program = Path(sys.executable).with_name("onlydata")
        env = {name: value for name, value in os.environ.items() if "ONLYDATA_" not in name}
        env |= {"ONLYDATA_HOME": str(folder / "home"), "ONLYDATA_ENRICH_SECONDS": "0"}
        return json.loads(subprocess.check_output([program, *words, "--json"], cwd=folder, env=env))

    write_files(folder)
    try:
        known = fill(ask) | {"answers": [[words, ask(*words)] for words in QUESTIONS]}
        known["rows"] = ask("db", "backup", target)["rows"]
    finally:
        ask("db", "stop")
    target.with_suffix(".json").write_text(json.dumps(known) + "\n", encoding="utf-8")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        store_backup(Path(scratch), HERE / f"{max(MIGRATIONS.glob('*.sql')).stem}.zip")
