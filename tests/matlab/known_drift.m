function known_drift()
% Fails unless a known drift is found and taken out. It needs only MATLAB, or Octave.
rng(1);
sites = 10000 * rand(300, 2);
frame = repelem((1:2000).', 10);
truth = sites(randi(300, size(frame)), :);
position = truth + (frame - 1) * [0.05, -0.03] + 10 * randn(size(truth));

drift = undrift_estimate(frame, position);
assert(strcmp(drift.verdict, 'ok'));
assert(norm(drift.values(end, :) - 1999 * [0.05, -0.03]) < 10);
assert(all(std(undrift_apply(drift, frame, position) - truth) < 10.5));
end
