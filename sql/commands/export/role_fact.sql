-- What `detail` would say of roles. Most slices have one, and `detail` is wide.
-- native: sort
SELECT number AS _number, role AS slice_role, label FROM slice_role JOIN kept_slice USING (id);
