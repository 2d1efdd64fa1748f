read_liberty cells.lib
read_verilog netlist.v
link_design $env(TOP)
source constraints.sdc
set_cmd_units -time ns
puts "version [sta::version]"
report_checks -path_delay max -digits 4
