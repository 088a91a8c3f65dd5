"""Nazari et al. 2018, reproduced: its published figures, ours, and its pictures."""

from vrp_kit.cvrp.paper.reproduction import Reproduction, reproduce

__all__ = ["Reproduction", "reproduce"]
