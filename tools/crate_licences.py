"""Print a stanza of a Debian copyright file for each crate that is linked into the library."""

import json
import re
import subprocess
import sys
from pathlib import Path

# SPDX names and their Debian ones, in order of preference. packaging/copyright has their texts.
LICENCES = {"MIT": "Expat", "Apache-2.0": "Apache-2.0", "Zlib": "Zlib", "BSD-3-Clause": "BSD-3-clause"}
# A line that names a holder, and not the template in the appendix of the Apache licence.
HOLDER = re.compile(r"^ *Copyright (?:\([cC]\) |© )?(?![\[{]|License|notice)(.*[A-Za-z].*)", re.MULTILINE)


def cargo(*arguments: str) -> str:
    return subprocess.run(
        ["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def linked_crates() -> list[dict]:
    """Macros and build scripts leave no code of their own in the library, so they are left out."""
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()[1:]}
    host = cargo("-vV").partition("host: ")[2].split()[0]
    crates = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={host}"))["packages"]
    return [crate for crate in crates if (crate["name"], f"v{crate['version']}") in linked]


def licence(crate: dict) -> str:
    choices = re.split(" OR |/", crate["license"] or "")
    for spdx, debian in LICENCES.items():
        if spdx in choices:
            return debian
    sys.exit(f"{crate['name']} is under {crate['license']}; add that to LICENCES and to packaging/copyright")


def field(name: str, text: str) -> str:
    return f"{name}: " + "\n ".join(line.rstrip() or "." for line in text.strip().splitlines())


def stanza(crate: dict) -> str:
    def texts(*patterns: str) -> list[str]:
        folder = Path(crate["manifest_path"]).parent
        paths = sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
        return [path.read_text("utf-8", "replace") for path in paths]

    named = sorted(
        {holder.strip().removesuffix(" or") for text in texts("LICENSE*") for holder in HOLDER.findall(text)}
    )
    holders = named or crate["authors"] or [f"The {crate['name']} developers"]
    fields = {
        "Files": f"crates/{crate['name']}-{crate['version']}/*",
        "Copyright": "\n".join(holders),
        "License": licence(crate),
        # The notices of other projects whose code the crate includes, as faer does LAPACK's.
        "Comment": "\n\n".join(texts("COPYING.*", "NOTICE*")),
    }
    return "\n".join(field(name, text) for name, text in fields.items() if text)


if __name__ == "__main__":
    for crate in linked_crates():
        print(f"\n{stanza(crate)}")
