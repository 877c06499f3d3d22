function given = undrift_options(pairs, given)
% Overrides a struct of defaults with pairs of a name, in any letter case, and a value.
if mod(numel(pairs), 2) ~= 0
    error('undrift:badInput', 'options come in pairs of a name and a value');
end
known = fieldnames(given).';
for k = 1:2:numel(pairs)
    given.(known{undrift_constant(pairs{k}, known, 'an option''s name') + 1}) = pairs{k + 1};
end
end
