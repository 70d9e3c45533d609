from setuptools import find_packages, setup

BUNDLED = ["trusviewer._bundled.resources", "trusviewer._bundled.trainers"]
setup(packages=[*find_packages(include=["trusviewer", "trusviewer.*"]), *BUNDLED])
