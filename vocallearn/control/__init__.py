"""The controller of Huang and Er 2013: a learnt inverse model, a PID compensator and an adaptive law."""
