function corrected = undrift_apply(drift, frame, position, varargin)
%UNDRIFT_APPLY  Positions without their drift.
%   CORRECTED = UNDRIFT_APPLY(DRIFT, FRAME, POSITION) corrects N-by-2 or N-by-3
%   positions in nm with a result of UNDRIFT_ESTIMATE. CORRECTED is double.
%
%   UNDRIFT_APPLY(..., NAME, VALUE) takes:
%
%     'Time'   N times in seconds; FRAME may then be []
%     'Force'  true to apply a trace whose verdict is 'unreliable'
%
%   See also UNDRIFT_ESTIMATE.

narginchk(3, Inf);
names = undrift_names();
given = undrift_options(varargin, struct('Time', [], 'Force', false));
validateattributes(given.Force, {'logical', 'numeric'}, {'scalar'}, '', 'Force');
needed = [names.parts, {'frames', 'verdict', 'model', 'has_frames', 'blind_z'}];
if ~isstruct(drift) || ~isscalar(drift) || ~all(isfield(drift, needed))
    error('undrift:badInput', 'drift must be a result of undrift_estimate');
end
frames = double(drift.frames(:));
if isempty(frames) || numel(frames) ~= size(drift.values, 1) || any(diff(frames) ~= 1) ...
        || frames(1) ~= round(frames(1))
    error('undrift:badInput', 'drift.frames must count the rows of drift.values, one by one');
end
info = int64([frames(1), size(drift.values, 2), ...
              undrift_constant(drift.verdict, names.verdicts, 'drift.verdict'), ...
              undrift_constant(drift.model, names.models, 'drift.model'), ...
              drift.has_frames ~= 0, drift.blind_z ~= 0]);
parts = cellfun(@(name) double(drift.(name)).', names.parts, 'UniformOutput', false);

corrected = undrift_mex(undrift_columns(frame, position, given), info, parts, given.Force ~= 0);
corrected = reshape(corrected, size(position));  % The gateway cannot see the width of no rows.
end
