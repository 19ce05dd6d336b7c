from tubeulator.cli import main

main()
