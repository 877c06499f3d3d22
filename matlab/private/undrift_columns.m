function columns = undrift_columns(frame, position, given)
% The columns of a table, in the order of undrift_column. Absent ones are empty.
if ~ismatrix(position) || ~any(size(position, 2) == [2 3])
    error('undrift:badInput', 'position must be N-by-2 or N-by-3, but its size is %s', ...
          mat2str(size(position)));
end
rows = size(position, 1);
columns = [split(frame, rows, 1, 'frame'), split(position, rows, 3, 'position')];
optional = {'Precision', 3; 'Channel', 1; 'Time', 1; 'Blink', 1};
for k = 1:size(optional, 1)
    [name, most] = optional{k, :};
    values = [];
    if isfield(given, name)
        values = given.(name);
    end
    columns = [columns, split(values, rows, most, name)]; %#ok<AGROW>
end
end

function columns = split(values, rows, most, name)
columns = cell(1, most);
if isempty(values)
    return
end
if ~(isnumeric(values) || islogical(values)) || ~isreal(values)
    error('undrift:badInput', '%s must hold real numbers', name);
end
if isvector(values) && numel(values) == rows
    values = values(:);
end
if ~ismatrix(values) || size(values, 1) ~= rows || size(values, 2) > most
    error('undrift:badInput', '%s must have %d rows and at most %d columns, but its size is %s', ...
          name, rows, most, mat2str(size(values)));
end
if ~isa(values, 'single')
    values = double(values);
end
for k = 1:size(values, 2)
    columns{k} = full(values(:, k));
end
end
