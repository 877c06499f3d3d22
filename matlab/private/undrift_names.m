function names = undrift_names()
% The names of the constants of undrift.h, in their order.
names.verdicts = {'unreliable', 'ok', 'no-drift'};
names.models = {'auto', 'rigid', 'similarity', 'affine', 'field'};
names.methods = {'auto', 'basdi', 'correlation', 'fiducials'};
names.zeros = {'first', 'mean', 'last'};
names.parts = {'values', 'stderr', 'times', 'jumps', 'map', 'deformation_basis', ...
               'deformation_frames', 'deformation_coefficients', 'rotation', 'expansion', ...
               'rms_stderr', 'precision'};
end
