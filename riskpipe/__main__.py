from riskpipe.commands.cli import main

main()
