from diy.cli import main

main()
