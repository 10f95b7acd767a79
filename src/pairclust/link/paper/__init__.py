"""The method of "Learn to Cluster Faces via Pairwise Classification" (Liu, Qiu, Yan and Wei, ICCV 2021)."""
