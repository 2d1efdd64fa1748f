# The conditions under which aeaccel's own timer works.
set_cmd_units -time ns -capacitance pF
if {[llength [all_registers -async_pins]]} { set_false_path -to [all_registers -async_pins] }
set ::sta_gated_clock_checks_enabled 0
create_clock -name clock -period $period [get_ports -quiet [split $::env(CLOCKS)]]
set_input_delay -clock clock 0 [all_inputs]
set_output_delay -clock clock 0 [all_outputs]
set_driving_cell -lib_cell {$driver} [all_inputs]
set_load $load [all_outputs]
