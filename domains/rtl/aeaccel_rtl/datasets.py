"""Published cell libraries."""

from __future__ import annotations

from aeaccel import Dataset

_COMMIT = "8c009b0b663703fc3fe2f474eab918b12fffbaf6"
_REPOSITORY = "https://raw.githubusercontent.com/The-OpenROAD-Project/OpenROAD-flow-scripts"
IHP_FILE = "sg13g2_stdcell_typ_1p20V_25C.lib"

IHP_SG13G2 = Dataset(
    name="ihp-sg13g2",
    description="IHP's SG13G2 standard cells (130 nm), typical corner, as a Liberty file",
    folder="rtl",
    url=f"{_REPOSITORY}/{_COMMIT}/flow/platforms/ihp-sg13g2/lib/",
    files={IHP_FILE: "968b0cfdcefc49a88d9a5c48874769eaad9aba3509e1240b5e14a821bb07a3c4"},
    terms="Apache-2.0",
    citation="IHP Open PDK, as distributed with OpenROAD-flow-scripts",
    example="aeaccel rtl optimize mac.sv --top mac --liberty ihp-sg13g2",
)
