"""`aeaccel rtl`: optimise, prove and measure Verilog."""

import typer

app = typer.Typer(
    help="Make Verilog smaller or faster, with a proof that it is the same.", no_args_is_help=True
)
