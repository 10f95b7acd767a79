"""Training: episodes drawn from labelled sets, rollouts on them, pretraining and fine-tuning."""
