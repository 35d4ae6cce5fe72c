"""Writes the tables in this folder from Debian's packages aglfn and poppler-data.

Usage: python3 build.py [GLYPHLIST]
"""

import gzip
import re
import sys
import unicodedata

CMAPS = {"Japan1": "UniJIS", "GB1": "UniGB", "CNS1": "UniCNS", "Korea1": "UniKS"}
# The CID of the space in each collection's copy of ASCII at half width.
HALF_WIDTH = {"Japan1": 231, "GB1": 813, "CNS1": 13648, "Korea1": 8094}


def mappings(path):
    """Yields the code point and the CID of each character in one of Adobe's maps."""
    text = open(path).read().split("endnotdefrange")[-1]
    for first, last, cid in re.findall(r"^<(\w+)>(?: <(\w+)>)? +(\d+)$", text, re.M):
        start = int(first, 16)
        for code in range(start, int(last or first, 16) + 1):
            yield code, int(cid) + code - start


def rank(code):
    """Puts a plain character before a radical or a compatibility form."""
    is_radical = 0x2E80 <= code < 0x2FE0
    return is_radical, unicodedata.normalize("NFKC", chr(code)) != chr(code), code


for collection, name in CMAPS.items():
    codes = {HALF_WIDTH[collection] + i: [32 + i] for i in range(95)}
    for direction in "HV":
        for code, cid in mappings(f"/usr/share/poppler/cMap/Adobe-{collection}/{name}-UTF32-{direction}"):
            if code <= 0xFFFF:
                codes.setdefault(cid, []).append(code)
    table = b"".join(min(codes.get(cid, [0]), key=rank).to_bytes(2, "big") for cid in range(max(codes) + 1))
    open(f"{collection}.gz", "wb").write(gzip.compress(table, mtime=0))

glyph_list = sys.argv[1] if len(sys.argv) > 1 else "/usr/share/aglfn/glyphlist.txt"
open("glyphs.txt", "w").writelines(line for line in open(glyph_list) if not line.startswith("#"))
