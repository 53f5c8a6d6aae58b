"""What autoscalers cost on recorded traffic, and how long its requests wait.

tools/replay simulates one app at a time, from zero replicas. Ours runs the interceptor's counter,
the scaler's meter and the operator's decision; the KPA and the HPA are models. Each autoscaler's
target and idle period are swept. Its curve joins the runs that no other of its runs beats in both
cost and mean wait, by straight lines on logarithmic axes.

Costs are compared at equal mean waits, spread evenly on that axis from the least that both ours and
a peer reach, up to one start time or the end of both curves. At each, the peer is the cheaper of
the two models. The figure is the geometric mean of those ratios, and the worst is given beside it.
"""
