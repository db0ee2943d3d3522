name: pi_program
_target_: ssl_graph.methods.pi_program.ProgramPi
