function drift = undrift_estimate(frame, position, varargin)
%UNDRIFT_ESTIMATE  Sample drift from localizations, with error bars and a verdict.
%   DRIFT = UNDRIFT_ESTIMATE(FRAME, POSITION) takes the frame number of each of N
%   localizations, and their N-by-2 or N-by-3 positions in nm. DRIFT is a struct:
%
%     verdict  'ok', 'no-drift' or 'unreliable'
%     reasons  the sentences behind the verdict
%     frames   every frame, from the first to the last
%     values   the drift in nm, a row for each frame; corrected = raw - drift
%     stderr   its standard error
%
%   The other fields are described in docs/matlab.md. Correct with UNDRIFT_APPLY,
%   which also removes any rotation or deformation.
%
%   UNDRIFT_ESTIMATE(..., NAME, VALUE) takes:
%
%     'Precision'     N-by-1 (lateral), N-by-2 (x, y) or N-by-3 (x, y, z), in nm
%     'Channel'       N labels; channels share the drift but not the image
%     'Time'          N times in seconds; FRAME may then be []
%     'Blink'         N labels of the rows that are one visit of one molecule
%     'Model'         'auto', 'rigid', 'similarity', 'affine' or 'field'
%     'Method'        'auto', 'basdi', 'correlation' or 'fiducials'
%     'Zero'          where the trace is zero: 'first', 'mean' or 'last'
%     'ExcludeBeads'  true for a trace from the molecules alone
%     'Threads'       all cores by default
%
%   See also UNDRIFT_APPLY, UNDRIFT_BUILD.

narginchk(2, Inf);
names = undrift_names();
given = undrift_options(varargin, struct( ...
    'Precision', [], 'Channel', [], 'Time', [], 'Blink', [], 'Model', 'auto', ...
    'Method', 'auto', 'Zero', 'first', 'ExcludeBeads', false, 'Threads', 0));
validateattributes(given.Threads, {'numeric'}, {'scalar', 'integer', 'nonnegative'}, '', 'Threads');
validateattributes(given.ExcludeBeads, {'logical', 'numeric'}, {'scalar'}, '', 'ExcludeBeads');
options = int32([double(given.Threads), ...
                 undrift_constant(given.Zero, names.zeros, 'Zero'), ...
                 undrift_constant(given.Model, names.models, 'Model'), ...
                 undrift_constant(given.Method, names.methods, 'Method'), ...
                 given.ExcludeBeads ~= 0]);
columns = undrift_columns(frame, position, given);

[info, parts, reasons] = undrift_mex(columns, options);

drift.verdict = names.verdicts{info(3) + 1};
drift.reasons = regexp(native2unicode(reasons, 'UTF-8'), '[^\n]+', 'match').';
drift.frames = info(1) + (0:size(parts{1}, 2) - 1).';
for k = 1:numel(parts)
    drift.(names.parts{k}) = parts{k}.';
end
drift.model = names.models{info(4) + 1};
drift.has_frames = info(5) ~= 0;
drift.blind_z = info(6) ~= 0;
end
