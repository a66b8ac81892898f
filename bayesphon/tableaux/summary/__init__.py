"""What every analysis of tableaux has to show: its tables, cells, check and sentences."""
