"""One LightningModule for each kind of learning."""
