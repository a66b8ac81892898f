from bayesphon.cli import main

main()
