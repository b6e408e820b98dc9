-- Works the addon's page in the spawn menu. Each function is for `run`, inside a client.

local panel = {}

-- Notes each list by its first column, and each other control by its label.
function panel.open()
  local form, controls = vgui.Create("DForm"), {}
  local add_item, add_entry = form.AddItem, form.TextEntry
  function form.AddItem(_, item, ...)
    controls[item.Columns and item.Columns[1].Header:GetText() or item] = item
    return add_item(form, item, ...)
  end
  function form.TextEntry(_, label, ...)
    controls[label] = add_entry(form, label, ...)
    return controls[label]
  end
  stand_in.menus["Utilities/Keystage"](form)
  stand_in.controls = controls
end

-- Clicks a button, types in a field or chooses a list's line. Gives the cells of a list.
function panel.use(label, text)
  local item, cells = stand_in.controls[label], {}
  if not item then
    for _, button in pairs(stand_in.controls) do
      item = not button.Columns and button:GetText() == label and button or item
    end
    return assert(item, "the panel has no " .. label):IsEnabled() and item:DoClick()
  elseif not item.Columns then
    return item:SetText(text)
  end
  for i, line in ipairs(item:GetLines()) do
    cells[i] = {}
    for column in ipairs(item.Columns) do
      cells[i][column] = line:GetValue(column)
    end
    if cells[i][1] == text then
      item:SelectItem(line)
    end
  end
  return cells
end

return panel
