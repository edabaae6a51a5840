from pairwright.cli import main

main()
