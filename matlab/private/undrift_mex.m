function varargout = undrift_mex(varargin) %#ok<STOUT>
% The compiled function of this name takes precedence, once it exists.
error('undrift:notBuilt', 'undrift is not compiled yet; run undrift_build');
end
