"""The function that each rule calls. A rule reruns when its module's code hash changes."""
