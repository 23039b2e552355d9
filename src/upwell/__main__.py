from upwell.cli.main import main

main()
