"""Do explanations respect the model's symmetries? (Crabbé and van der Schaar 2023)"""
