from ssl_graph.commands.cli import main

main()
