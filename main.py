"""`python main.py` is the `trusviewer` command."""

from trusviewer.cli.app import main

if __name__ == "__main__":
    main()
