from hypergraph_lm.cli import main

main()
