function constant = undrift_constant(word, choices, name)
% The place of a word among the choices, counted from 0.
constant = [];
if ischar(word) || (isa(word, 'string') && isscalar(word))
    constant = find(strcmpi(word, choices)) - 1;
end
if isempty(constant)
    error('undrift:badInput', '%s must be one of: %s', name, strjoin(choices, ', '));
end
end
