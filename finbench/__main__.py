from finbench.cli import main

main()
