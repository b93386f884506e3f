"""Postures and the rules that follow from them. Pure values: nothing here touches the machine."""
