"""The 127 semantic types of the UMLS (US National Library of Medicine, release 2018AB)."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from hmc_emotion.errors import UserError

# MetaMap's abbreviation, and the number in the type's id: aapp is T116.
_TYPES = """
aapp=116 acab=020 acty=052 aggp=100 amas=087 amph=011 anab=190 anim=008 anst=017 antb=195 arch=194
bacs=123 bact=007 bdsu=031 bdsy=022 bhvr=053 biof=038 bird=012 blor=029 bmod=091 bodm=122 bpoc=023
bsoj=030 celc=026 celf=043 cell=025 cgab=019 chem=103 chvf=120 chvs=104 clas=185 clna=201 clnd=200
cnce=077 comd=049 crbs=088 diap=060 dora=056 drdd=203 dsyn=047 edac=065 eehu=069 elii=196 emod=050
emst=018 enty=071 enzy=126 euka=204 evnt=051 famg=099 ffas=021 fish=013 fndg=033 fngs=004 food=168
ftcn=169 genf=045 geoa=083 gngm=028 gora=064 grpa=102 grup=096 hcpp=068 hcro=093 hlca=058 hops=131
horm=125 humn=016 idcn=078 imft=129 inbe=055 inch=197 inpo=037 inpr=170 irda=130 lang=171 lbpr=059
lbtr=034 mamm=015 mbrt=063 mcha=066 medd=074 menp=041 mnob=073 mobd=048 moft=044 mosq=085 neop=191
nnon=114 npop=070 nusq=086 ocac=057 ocdi=090 orch=109 orga=032 orgf=040 orgm=001 orgt=092 ortf=042
patf=046 phob=072 phpr=067 phsf=039 phsu=121 plnt=002 podg=101 popg=098 prog=097 pros=094 qlco=080
qnco=081 rcpt=192 rept=014 resa=062 resd=075 rnlw=089 sbst=167 shro=095 socb=054 sosy=184 spco=082
tisu=024 tmco=079 topp=061 virs=005 vita=127 vtbt=010
"""
_PAIRS = [pair.split("=") for pair in _TYPES.split()]
SEMANTIC_TYPES = tuple(name for name, _ in _PAIRS)
_POSITIONS = {
    spelling: position
    for position, (name, number) in enumerate(_PAIRS)
    for spelling in (name, f"t{number}")
}

Types = frozenset[int]


def parse_types(names: Iterable[str], place: str) -> Types:
    """Positions in `SEMANTIC_TYPES`, from abbreviations or ids."""
    spellings = [name.strip().lower() for name in names]
    for unknown in (name for name in spellings if name not in _POSITIONS):
        raise UserError(
            f"{place}: {unknown[:20]!r} is not a UMLS semantic type's abbreviation or id, "
            "such as dsyn or T047."
        )
    return frozenset(_POSITIONS[name] for name in spellings)


def multi_hot(rows: Sequence[Iterable[int]]) -> sparse.csr_matrix:
    columns = [sorted(row) for row in rows]
    starts = np.cumsum([0, *map(len, columns)])
    flat = np.array([column for row in columns for column in row], dtype=np.int32)
    ones = np.ones(len(flat), dtype=np.float32)
    return sparse.csr_matrix((ones, flat, starts), shape=(len(rows), len(SEMANTIC_TYPES)))
